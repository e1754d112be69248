from sage_action.runners.copies import mirror


def test_an_absolute_link_into_the_tree_leads_into_the_copy(tmp_path):
    tree, copy = tmp_path / "tree", tmp_path / "copy"
    (tree / "out").mkdir(parents=True)
    copy.mkdir()
    (tree / "latest").symlink_to(tree / "out")
    mirror(tree, copy)
    (copy / "latest/report.txt").write_text("yes")
    assert list((tree / "out").iterdir()) == []
    mirror(tree, copy)
    assert list((copy / "latest").iterdir()) == []
