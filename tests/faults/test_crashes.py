from tests.support.fault_run import MOMENTS, run_faults

PLAN = [
    *(
        (fault, moment, False)
        for fault in ("Redis's reply lost", "Redis killed")
        for moment in MOMENTS
    ),
    *(
        ("HTTP reply lost", moment, False)
        for moment in ("observe", "refit", "correction", "delete")
    ),
    ("Redis killed", "observe", True),
    ("Redis's file torn", "observe", False),
    ("a failover", "observe", False),
    ("Redis full", "create", True),
    ("an upload stalled", "observe", False),
    ("the whole service killed", "snapshot and trim", True),
    ("a worker killed", "observe", False),
]


def test_acknowledged_samples_are_learned_exactly_once_whatever_dies(tmp_path):
    counts = run_faults(tmp_path, PLAN, seed=1)
    assert counts["replayed"] >= 1
    assert counts["refits"] >= 1
    assert counts["deletes"] >= 1
    assert min(counts["corrects"], counts["forgets"], counts["labels"]) >= 1
