"""Varied schemas, in the shapes that Pydantic, Zod and hand-written tools give them."""

NULL, BOOLEAN, INTEGER, NUMBER = ({"type": name} for name in ("null", "boolean", "integer", "number"))
SHORT = {"type": "string", "maxLength": 6}


def record(**properties):
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def array(items, least=0, most=3):
    return {"type": "array", "items": items, "minItems": least, "maxItems": most}


FORMATS = ["date", "time", "date-time", "email", "ipv4", "ipv6", "uuid"]
PATTERNS = [
    r"^[A-Z]{3}-\d{4}$",
    r"^(\+\d\d )?\d{3,5}$",
    r"^#([0-9a-f]{3}){1,2}$",
    r'^["\\\n\t]{2,4}$',
    "^[ぁ-ゟ😀é]{1,3}$",
]

SCHEMAS = [
    {},
    {"type": "object"},
    {"type": "string"},
    NUMBER,
    {"type": ["integer", "null", "boolean"]},
    {"const": {"a": [1, "é\n", None]}},
    {"enum": ["red", "green", 3, 2.5, None, [True]]},
    {"type": "string", "enum": ["a", "bb", 1], "minLength": 2},
    {"type": "string", "minLength": 3, "maxLength": 5},
    {"type": "integer", "minimum": -17, "maximum": 230},
    {"type": "integer", "exclusiveMinimum": 2**53, "exclusiveMaximum": 2**53 + 3},
    {"type": "integer", "multipleOf": 7, "minimum": 1, "maximum": 1000},
    {"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1},
    {"type": "number", "minimum": -0.25, "maximum": -0.125},
    {"type": "number", "multipleOf": 0.25, "minimum": -9, "maximum": 9},
    {"type": "number", "minimum": 1e25},
    *({"type": "string", "format": name, "maxLength": 45} for name in FORMATS),
    *({"type": "string", "pattern": pattern} for pattern in PATTERNS),
    {"type": "string", "pattern": "ab", "minLength": 3, "maxLength": 4},
    {"allOf": [{"type": "string", "pattern": "^[a-c]+$"}, {"pattern": "c$"}, {"maxLength": 4}]},
    array(INTEGER, 2, 4),
    array(array(BOOLEAN, 1), 1),
    {"type": "array", "prefixItems": [SHORT, INTEGER, NULL], "items": False, "minItems": 2},
    {"type": "array", "prefixItems": [{"const": "sum"}], "items": NUMBER, "minItems": 3, "maxItems": 4},
    {"type": "array", "maxItems": 0},
    record(name=SHORT, age={"type": "integer", "minimum": 0, "description": "In years", "default": 1}),
    record(**{'a"b': NULL, "猫/~": BOOLEAN, "": INTEGER}),
    {"type": "object", "properties": {"a": NULL, "b": BOOLEAN, "c": INTEGER, "d": SHORT}, "required": ["c"]},
    {"type": "object", "properties": {"a": NULL, "b": NULL, "c": NULL}, "minProperties": 1, "maxProperties": 2},
    {"type": "object", "additionalProperties": INTEGER, "minProperties": 1, "propertyNames": {"maxLength": 3}},
    {"type": "object", "required": ["id"], "additionalProperties": BOOLEAN, "maxProperties": 2},
    {"properties": {"a": NULL}, "additionalProperties": BOOLEAN, "propertyNames": {"pattern": "^[ab]$"}},
    {"patternProperties": {"^n_[a-c]$": NUMBER, "^s_[a-c]$": SHORT}, "additionalProperties": False, "minProperties": 1},
    record(note={"anyOf": [SHORT, NULL], "default": None, "title": "Note"}),
    {"oneOf": [record(kind={"const": "cat"}, lives=INTEGER), record(kind={"const": "dog"}, good=BOOLEAN)]},
    {"oneOf": [{"type": "integer", "maximum": 0}, {"type": "integer", "minimum": 10}, SHORT]},
    {"type": "object", "properties": {"a": NULL, "b": NULL}, "oneOf": [{"required": ["a"]}, {"required": ["b"]}]},
    {"type": "object", "properties": {"a": NULL, "b": NULL}, "not": {"required": ["a", "b"]}},
    {"allOf": [{"properties": {"a": {"type": "integer", "minimum": 5}}}, record(a={"maximum": 7}, b=BOOLEAN)]},
    {"$defs": {"point": record(x=INTEGER, y=INTEGER)}, **array({"$ref": "#/$defs/point"}, 1, 2)},
    {"definitions": {"n": {"type": "integer", "minimum": 1}}, "$ref": "#/definitions/n", "maximum": 3},
    record(value=BOOLEAN, next={"anyOf": [NULL, {"$ref": "#"}]}),
    {
        "$ref": "#/$defs/term",
        "$defs": {
            "term": {"oneOf": [INTEGER, {"$ref": "#/$defs/sum"}]},
            "sum": record(terms=array({"$ref": "#/$defs/term"}, 1, 2)),
        },
    },
]
