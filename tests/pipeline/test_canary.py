import json
import random
import time
from decimal import Decimal

import pytest

from pacenote.config.schema import CanarySettings
from pacenote.pipeline.canary.policy import FIGURES, judge
from support.programs import eventually, free_port, require, serving
from support.scripted import Handler, Plain, ScriptedModel
from support.steps import pacenote

STABLE = (50, 0.002, 0.4)


def figures(canary, stable=STABLE):
    return {"canary": dict(zip(FIGURES, canary, strict=True)), "stable": dict(zip(FIGURES, stable, strict=True))}


@pytest.fixture
def judged(tmp_path, monkeypatch):
    def run(content):
        (tmp_path / "m.json").write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
        return pacenote("canary", "--metrics", "m.json")

    monkeypatch.chdir(tmp_path)
    return run


@pytest.mark.parametrize(
    ("content", "code", "words"),
    [
        (figures((2, 0.007, 0.5)), 0, "0.7% is within stable's 0.2% plus 0.5 points"),
        (figures((9, 0.01, 0.375), (2, 0.005, 0.3)), 0, "1% is within 1%"),
        (figures((9, 0.0101, 0.4), (50, 0.02, 0.4)), 1, "1.01% is over 1%"),
        (figures((9, 0.00701, 0.4)), 1, "over stable's 0.2% plus 0.5 points"),
        (figures((9, 0, 0.5001)), 1, "0.5001 s is over 1.25 times stable's 0.4 s"),
        (figures((1.99, 0.9, 9)), 3, "canary track has 1.99 requests a second"),
        (figures((9, 0, 0.4), (0, 0, 0.4)), 3, "stable track has 0 requests"),
        (figures((9, None, float("nan"))), 3, "no data for canary.error_rate, canary.p99_seconds."),
        ({"canary": figures(STABLE)["canary"]}, 3, "no data for stable.requests_per_second"),
        (
            b"\xef\xbb\xbf" + json.dumps(figures(("9", "0", "0.4")), indent=1).upper().replace("\n", "\r\n").encode(),
            0,
            "",
        ),
    ],
)
def test_the_policy_needs_no_model(judged, content, code, words):
    ran = judged(content)
    assert (ran.code, ran.json["verdict"]) == (code, {0: "promote", 1: "rollback", 3: "inconclusive"}[code])
    assert words in ran.json["explanation"] and ran.json["notices"] == []


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (figures((9, 2.5, 1)), "canary.error_rate is 2.5. Rates are fractions"),
        (figures((9, "0,5%", 1)), 'should be a number such as 0.25, and is "0,5%"'),
        (figures((True, 0, 1)), "and is true"),
        (figures((9, 0, -1)), "cannot be negative"),
        (b'{"canary": {}, "Canary": {}}', "stands twice"),
        (b"", "not valid JSON"),
        ([], "should hold"),
        ({"canary": 3}, "should hold"),
    ],
)
def test_bad_figures_are_no_verdict(judged, content, words):
    ran = judged(content)
    assert (ran.code, ran.out) == (2, "") and words in ran.err


def test_the_policy_can_be_adjusted(judged, settings_file):
    settings_file.write_text("[canary]\nmin_requests_per_second = 0.5\nmax_p99_ratio = 2")
    assert judged(figures((1, 0, 0.8))).code == 0


@pytest.mark.parametrize("seed", range(3))
def test_a_figure_at_its_limit_passes_and_one_just_over_does_not(seed):
    rng = random.Random(seed)
    for _ in range(500):
        errors, p99 = Decimal(rng.randint(0, 500)) / 100_000, Decimal(rng.randint(1, 9999)) / 1000
        stable, edge = (9, float(errors), float(p99)), (float(errors + Decimal("0.005")), float(p99 * Decimal("1.25")))
        for over, verdict in (((0, 0), "promote"), ((1e-9, 0), "rollback"), ((0, 1e-9), "rollback")):
            assert (
                judge(figures((2, edge[0] + over[0], edge[1] + over[1]), stable), CanarySettings()).verdict == verdict
            )


@pytest.mark.parametrize(
    ("answer", "explained_by"),
    [
        ('{"verdict": "rollback", "explanation": "Look at the database."}', "model"),
        ('{"verdict": "promote", "explanation": "Look at the database."}', "policy"),
        ("Promote it.", "policy"),
        (Plain(401), "policy"),
    ],
)
def test_the_model_only_explains(judged, model, answer, explained_by):
    model.says(answer)
    ran = judged(figures((9, 0.5, 0.4)))
    assert (ran.code, ran.json["verdict"], ran.json["explained_by"]) == (1, "rollback", explained_by)
    assert ("database" in ran.out) == (explained_by == "model") == (not ran.json["notices"])


class Exporter(Handler):
    """Counters that rise with the clock. By track: requests and errors a second, and the bucket that they fill."""

    TRACKS = (
        ("stable", 100, 0, 0.4),
        ("canary", 40, 0, 0.4),
        ("failing", 40, 2, 0.4),
        ("slow", 40, 0, 1),
        ("odd", 40, 20, 0.4),
        ("idle", 0, 0, 1),
    )

    def do_GET(self):
        self.server.asked.append(self.path)
        now, lines = time.time_ns() // 1_000_000, []
        seconds = now / 1000 - self.server.started
        for track, rate, errors, bucket in self.TRACKS:
            rates = {f'http_requests_total{{track="{track}",code="200"}}': rate - errors}
            rates |= {f'http_requests_total{{track="{track}",code="503"}}': errors} if errors else {}
            for bound in (0.1, 0.4, 1, float("inf")):
                name = (
                    f'http_request_duration_seconds_bucket{{track="{track}",le="{str(bound).replace("inf", "+Inf")}"}}'
                )
                rates[name] = rate * (bound >= bucket)
            rates = {name.replace("code=", "status=") if track == "odd" else name: each for name, each in rates.items()}
            lines += [f"{name} {each * seconds} {now}\n" for name, each in rates.items()]
        self.send_plain(Plain(200, "".join(lines), {"Content-Type": "text/plain; version=0.0.4"}))


def test_a_real_prometheus(tmp_path, settings_file, monkeypatch):
    def ask(settings=""):
        settings_file.write_text(f'[canary]\nwindow = "30s"\n{settings}')
        return pacenote("canary", "--prometheus", f"http://{address}/")

    monkeypatch.chdir(tmp_path)
    address = f"127.0.0.1:{free_port()}"
    with ScriptedModel() as exporter:
        exporter.RequestHandlerClass, exporter.started = Exporter, time.time()
        target = {"job_name": "shop", "static_configs": [{"targets": [f"127.0.0.1:{exporter.server_port}"]}]}
        (tmp_path / "p.yml").write_text(
            json.dumps({"global": {"scrape_interval": "500ms"}, "scrape_configs": [target]})
        )
        command = [require("prometheus"), "--config.file=p.yml", f"--web.listen-address={address}"]
        with serving(command, f"http://{address}/-/ready"):
            eventually(lambda: len(exporter.asked) > 2)  # far cheaper than asking all the while
            eventually(lambda: ask().code == 0, state=lambda: ask().out)
            assert ask().json["metrics"]["canary"]["error_rate"] == 0  # there is no such series
            failing, slow, idle, absent = (ask(f'canary_track = "{each}"') for each in ("failing", "slow", "idle", "x"))
            assert (failing.code, slow.code, idle.code, absent.code) == (1, 1, 3, 3)
            assert failing.json["metrics"]["canary"]["error_rate"] == pytest.approx(0.05)
            assert slow.json["metrics"]["canary"]["p99_seconds"] == pytest.approx(0.994)
            assert idle.json["metrics"]["canary"]["p99_seconds"] is None  # NaN
            assert "no data for canary.error_rate." in ask('canary_track = "odd"').json["explanation"]
            assert ask("errors_query = 'sum(http_requests_total{track=\"$track\"}) * NaN'").code == 3
            several, wrong = (ask(f"p99_query = '{each}'") for each in ('{track="$track"}', "sum($track"))
            assert (several.code, wrong.code) == (2, 2) and "Sum them" in several.err and "parse error" in wrong.err
    assert pacenote("canary", "--prometheus", "http://127.0.0.1:99999").code == 2
    assert ask().code == 3 and "cannot be reached" in ask().json["explanation"]
