#pragma once

#include "text/jinja/value.h"

// Getting at the parts of a value. Strings count in characters.
namespace lamina::jinja {

// `value.name` prefers a method to an item, and `value[key]` an item to a method. What is absent is undefined.
Value get_attribute(const Value& value, const Value& name, Budget& budget);
Value get_item(const Value& value, const Value& key, Budget& budget);
Value get_slice(const Value& value, const Value& start, const Value& stop, const Value& step, Budget& budget);

size_t length(const Value& value, Budget& budget);
// A list of what a `for` over the value visits.
Value iterate(const Value& value, Budget& budget);
// A dict's (key, value) tuples.
List item_pairs(const Dict& dict, Budget& budget);

// The charged forms of List::reserve, Dict::find and Dict::set.
List reserve_list(size_t size, Budget& budget);
const Value* look_up(const Dict& dict, const Value& key, Budget& budget);
void store(Dict& dict, const Value& key, Value value, Budget& budget);

}  // namespace lamina::jinja
