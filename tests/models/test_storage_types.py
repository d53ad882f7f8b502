"""What the zoo's comparison of logits does not show about storage types."""

from zoo import CASES
from zoo.files import stored_types
from zoo.model import Model
from zoo.storage import MIXED


def test_the_mixed_llama_has_every_type_without_a_case_of_its_own():
    assert set(stored_types(Model(CASES["llama+mixed"]), "mixed").values()) == set(MIXED)


def test_nvfp4_scales_are_not_reported_as_unused(lamina, case_files, tmp_path):
    done = lamina("logits", *case_files("llama+nvfp4").arguments, "-o", tmp_path / "logits.npy")
    assert "no use" not in done.stderr
