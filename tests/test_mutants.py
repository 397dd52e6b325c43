import runpy


def test_each_mutant_changes_one_place_and_still_compiles(root):
    mutants = runpy.run_path(f"{root}/benchmarks/mutants.py")["MUTANTS"]
    assert len({mutant.name for mutant in mutants}) == len(mutants) >= 50
    for mutant in mutants:
        source = (root / "theorems" / mutant.file).read_text("utf-8")
        assert source.count(mutant.old) == 1, mutant.name
        compile(source.replace(mutant.old, mutant.new), mutant.file, "exec")
