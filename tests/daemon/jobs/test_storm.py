from storm import Storm


def test_every_accepted_job_is_accounted_for_after_cancels_disconnects_and_kills(world):
    outcome = Storm(world, clients=12, jobs=120, kills=2).run()
    assert outcome.faults == []
    assert outcome.statuses.keys() >= {"completed", "interrupted"}
    assert outcome.statuses.total() >= 120
