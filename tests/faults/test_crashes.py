from tests.support.fault_run import MOMENTS, run_faults

PLAN = [
    *(
        (fault, moment, False)
        for fault in ("lose Redis's reply", "kill Redis")
        for moment in MOMENTS
    ),
    *(("lose the HTTP reply", moment, False) for moment in ("observe", "refit", "delete")),
    ("kill Redis", "observe", True),
    ("kill all", "snapshot and trim", True),
    ("kill a worker", "observe", False),
]


def test_acknowledged_samples_are_learned_exactly_once_whatever_dies(tmp_path):
    counts = run_faults(tmp_path, PLAN, seed=1)
    assert counts["replayed"] >= 1
    assert counts["refits"] >= 1
    assert counts["deletes"] >= 1
