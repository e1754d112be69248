"""How a comment shows an edit to `sage.yml`."""

from sage_action.config.load import differences, parse_config
from sage_action.render.escape import prose


def test_a_list_is_one_piece_of_code():
    old, new = (parse_config(f"ignore: {{files: [{files}]}}".encode(), "sage.yml") for files in ("a", "a, b"))
    assert list(map(prose, differences(old, new))) == ['ignore.files: `["a"]` → `["a","b"]`']
