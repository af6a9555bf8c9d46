"""Finding an unstated limit, in simulated time."""

import random

import pytest

from tests.client.simulation import Bucket, Window, simulate

SECONDS = {5: 300, 50: 120, 300: 30}


@pytest.mark.parametrize("latency", [0.005, 0.1])
@pytest.mark.parametrize("rate", SECONDS)
@pytest.mark.parametrize("server", [Bucket, Window, lambda rate: Bucket(rate, max(1, rate / 10))])
def test_most_of_the_limit_is_used_and_few_calls_are_refused(server, rate, latency):
    for seed in range(3):
        outcome = simulate(server(rate).admits, SECONDS[rate], latency=latency, seed=seed)
        assert outcome.rate >= 0.85 * rate
        assert outcome.refused <= 0.03


@pytest.mark.parametrize("rate", SECONDS)
@pytest.mark.parametrize("server", [Bucket, Window])
def test_short_slices_do_as_well_by_remembering(server, rate):
    slices = [simulate(server(rate).admits, 20)]
    for seed in range(1, 6):
        slices.append(simulate(server(rate).admits, 20, seed=seed, remembered=slices[-1].learned))
    assert sum(outcome.rate for outcome in slices[1:]) / 5 >= 0.85 * rate
    assert sum(outcome.refused for outcome in slices[1:]) / 5 <= 0.03


def test_a_limit_counted_by_the_minute():
    outcome = simulate(Window(10, seconds=60).admits, 1200)
    assert outcome.rate >= 8.5
    assert outcome.refused <= 0.03


@pytest.mark.parametrize(("before", "now"), [(5, 100), (300, 20)])
def test_a_limit_that_has_changed_is_found_again(before, now):
    outcome = simulate(Bucket(now).admits, 120, remembered=before)
    assert outcome.learned == pytest.approx(now, rel=0.2)


def test_a_stated_rate_that_is_too_high_is_lowered():
    outcome = simulate(Bucket(20).admits, 60, stated=100)
    assert outcome.rate >= 17
    assert outcome.refused <= 0.03


def test_refusals_at_random_do_not_slow_the_run_to_a_crawl():
    chance = random.Random(1)
    ceiling = 0.95 * 50 / 0.1
    assert simulate(lambda now: chance.random() > 0.05, 120, latency=0.1).rate > 0.8 * ceiling


def test_the_pace_recovers_from_a_spell_of_refusing_everything():
    bucket = Bucket(50)
    outcome = simulate(lambda now: not 20 < now < 30 and bucket.admits(now), 120)
    assert outcome.rate >= 0.7 * 50
