"""The dashboard as a person uses it, against a real worker and Redis."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.support.hourly import ROWS, series, time_of
from tests.support.processes import eventually
from thetastream.service.server import WebServer

MARKUP = "<img src=x onerror=alert(1)>{a|b}"
X, Y = [1, 2, 3, 4, 5], [3, 4, 8, 9, 11]  # the best line is 0.7 + 2.1x


def chart(page, name):
    """What a chart was last told to draw."""
    return page.evaluate(
        """async (id) => {
            const echarts = await import("/static/vendor/echarts.js");
            const option = echarts.getInstanceByDom(document.getElementById(id))?.getOption();
            return JSON.parse(JSON.stringify(option ?? {series: []}));
        }""",
        name,
    )


def lines(page, name):
    return [each for each in chart(page, name)["series"] if each["type"] == "line"]


def drop(page, name, text):
    page.evaluate(
        """([name, text]) => {
            const dataTransfer = new DataTransfer();
            dataTransfer.items.add(new File([text], name));
            document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
        }""",
        [name, text],
    )


def start_run(page, method, alpha="", iterations=""):
    page.get_by_label("Method").select_option(method)
    page.get_by_label("Rate α").fill(alpha)
    page.get_by_label("Iterations").fill(iterations)
    page.get_by_role("button", name="Start run").click()


@pytest.fixture
def points(client, worker):
    model = client.model("points")
    model.push(X, Y)
    model.sync()
    return model


def test_a_dropped_file_is_learned_and_its_markup_stays_text(page, web, worker, client):
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    page.goto(web)
    expect(page.get_by_text("No models yet")).to_be_visible()

    rows = "".join(f"{y},{x}\n" for x, y in zip(X * 4, Y * 4, strict=True))
    drop(page, "my <b>sales.csv", f"<i>price</i>,{MARKUP}\n{rows}7,<u>none</u>\n")
    page.get_by_label("Column to predict").select_option("<i>price</i>")
    page.get_by_role("button", name="Learn").click()
    expect(page.locator("#upload-status")).to_contain_text("Learned 20 rows, rejected 1.")
    expect(page.locator("#upload-status")).to_contain_text(f'line 22, column "{MARKUP}"')
    page.get_by_role("button", name="Close").click()

    expect(page.locator("#theta td:first-child")).to_have_text(["intercept", MARKUP])
    expect(page.locator("#theta td:nth-child(2)")).to_have_text(["0.7", "2.1"])
    error = np.sqrt(np.polyfit(X * 4, Y * 4, 1, cov=True)[1][0, 0])
    expect(page.locator("#theta td").last).to_have_text(f"{error:.3g}")
    expect(page.locator("#rejections")).to_contain_text("<u>none</u>")
    expect(page.locator("#fit-note")).to_contain_text("20 recent rows")
    assert chart(page, "fit")["xAxis"][0]["name"] == MARKUP

    page.get_by_role("button", name="Predict").click()
    expect(page.locator("#predict .problem")).to_contain_text(MARKUP)
    page.locator("#inputs input").fill("6")
    page.get_by_role("button", name="Predict").click()
    expect(page.locator("#prediction")).to_contain_text("<i>price</i> = 13.3")

    for name in ("loss", "error", "fit", "contours"):
        page.locator(f"#{name}").hover()
    expect(page.locator("main img, dialog img, b, i, u")).to_have_count(0)
    assert all(url.startswith(web) for url in requested)
    assert client.models() == ["my-b-sales"]


@pytest.mark.thorough
def test_runs_move_both_pictures_and_can_be_overlaid(page, web, points):
    page.goto(web)
    start_run(page, "batch", "0.05", "3")
    expect(page.locator("#moment")).to_contain_text("1. batch, α 0.05 · iteration 3")
    page.get_by_label("Step").fill("1")
    expect(page.locator("#moment")).to_contain_text("iteration 1 ")

    # One step from zero is α times the means of y and of xy.
    b, w = 0.05 * np.mean(Y), 0.05 * np.mean(np.multiply(X, Y))
    np.testing.assert_allclose(lines(page, "contours")[0]["data"][-1], [b, w])
    x, y = np.transpose(lines(page, "fit")[0]["data"])
    np.testing.assert_allclose(y, b + w * x)
    assert points.current().theta["y"] == pytest.approx([0.7, 2.1])  # it was a trial

    page.get_by_role("button", name="Play").click()
    expect(page.locator("#moment")).to_contain_text("iteration 3")

    start_run(page, "batch", "1", "50")
    expect(page.locator("#run-message")).to_contain_text("diverged")
    names = [each["name"] for each in lines(page, "loss")]
    assert names == ["1. batch, α 0.05", "2. batch, α 1", "J_min"]
    page.get_by_label("Overlay 1.").click()
    eventually(lambda: len(lines(page, "loss")) == 2)

    start_run(page, "batch", "fast")
    expect(page.locator("#train .problem")).to_contain_text('option "alpha"')

    start_run(page, "batch", "1e-12", "1000000000000")
    page.get_by_role("button", name="Cancel run").click()
    expect(page.locator("#runs")).to_contain_text("cancelled")

    page.get_by_label("Serve the result").check()
    start_run(page, "batch", "0.05", "1")
    expect(page.locator("#theta td:nth-child(2)")).to_have_text([f"{b:.5g}", f"{w:.5g}"])


def test_the_page_follows_a_model_through_its_life(page, web, client, worker):
    random, model = np.random.default_rng(0), client.model("life")

    def push(noise):
        rows = random.normal(size=(1000, 3))
        model.push(rows, rows @ [1, 2, 3] + noise * random.normal(size=1000))

    model.configure(mode="batch")
    page.set_viewport_size({"width": 380, "height": 700})
    page.goto(web)
    expect(page.locator("#notices")).to_contain_text("Nothing learned yet")
    push(noise=0.1)
    expect(page.get_by_role("heading", name="Predicted against actual")).to_be_visible()
    page.get_by_label("Parameter up").select_option(index=3)
    eventually(lambda: abs(lines(page, "contours")[0]["data"][-1][1] - 3) < 0.05)

    model.save("calm")
    model.pin("calm")
    push(noise=5)
    expect(page.locator("#notices strong")).to_contain_text(["Pinned", "Drift"])
    expect(page.locator("nav")).to_contain_text("2,000 rows · backlog 0")
    assert page.evaluate("document.documentElement.scrollWidth") <= 380

    model.delete()
    expect(page.get_by_text("No models yet")).to_be_visible()


def test_a_token_a_missing_worker_and_a_lost_server_each_say_what_to_do(page, redis_url, client):
    token = "a+long/enough=token"
    client.model("waiting").push({"x": 1, "y": 2})
    with WebServer(redis_url, "127.0.0.1", 0, token).in_background() as server:
        page.goto(f"{server.url}/#token=wrong")
        expect(page.get_by_text("That token was refused")).to_be_visible()
        page.get_by_label("Token").fill(token)
        page.get_by_role("button", name="Continue").click()
        expect(page.locator("#blank")).to_contain_text("Start one with: thetastream worker")

        page.evaluate("sessionStorage.clear()")
        page.goto("about:blank")
        page.goto(f"{server.url}/#token={token}")
        expect(page.locator("nav")).to_contain_text("backlog 1")
        expect(page).not_to_have_url(re.compile("token"))
    expect(page.locator("#offline")).to_contain_text("thetastream serve")


def test_a_series_is_drawn_and_predicts_for_a_time_given_as_text(page, web, worker, client):
    model = client.model("series")
    model.configure(time="t", terms="lag(y, 1) + x + shrink(hour():weekday())")
    model.push(series())
    model.sync()
    page.goto(web)
    expect(page.locator("#fit-note")).to_contain_text("recent rows")
    expect(page.get_by_label("t", exact=True)).to_have_attribute("inputmode", "text")
    page.get_by_label("t", exact=True).fill(time_of(ROWS))
    page.get_by_label("x", exact=True).fill("1")
    page.get_by_role("button", name="Predict").click()
    expect(page.locator("#prediction")).to_contain_text("95%: ")
