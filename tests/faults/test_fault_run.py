from tests.faults.run import fault_run


def test_one_fault_of_each_kind_changes_nothing(tmp_path):
    struck, models, trains = fault_run(
        tmp_path, faults=8, rows=100_000, seed=1, workers=2, steps_per_train=20_000_000
    )
    assert struck.total() == 8
    assert sum(model.rows for model in models.values()) >= 100_000
    assert len(models["wide"].features) > 300
    assert trains.total() >= 1
