from storm import Storm
from streams import Trial


def test_every_accepted_job_is_accounted_for_after_cancels_disconnects_and_kills(world):
    outcome = Storm(world, clients=12, jobs=120, kills=2).run()
    assert outcome.faults == []
    assert outcome.statuses.keys() >= {"completed", "interrupted"}
    assert outcome.statuses.total() >= 120


def test_through_crashes_and_hang_ups_each_request_starts_one_job_and_each_subscriber_sees_its_end_once(world):
    assert Trial(world, subscribers=5, jobs=100, kills=2).run() == []
