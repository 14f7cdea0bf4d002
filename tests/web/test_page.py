"""In headless Chromium, against the installed command and mosquitto."""

from playwright.sync_api import expect

from tests.support import edgeagent, eventually


def test_a_fault_is_seen_called_normal_and_stays_quiet_after_a_restart(gateway, listener, page):
    gateway.start()
    link = edgeagent("web", "--state-dir", gateway.folder).stdout.strip()
    page.goto(link)
    expect(page.locator("h1")).to_have_text("Waiting for readings")
    assert "token" not in page.url
    gateway.send(500)
    gateway.send(40, vibration=0.3)
    expect(page.locator("h1")).to_have_text("1 open alert")
    page.get_by_role("link", name="vibration is").click()
    plot = page.get_by_role("img", name="vibration")
    for part in (".reading", ".band", ".alerted"):
        expect(plot.locator(part)).to_be_visible()
    page.get_by_role("button", name="Normal").click()
    expect(page.locator(".badge")).to_have_text("accepted")
    expect(page.get_by_text("by the page at 127.0.0.1")).to_be_visible()
    eventually(lambda: listener.alerts()[-1].get("reason") == "accepted")

    assert gateway.agent.stop() == 0
    expect(page.get_by_role("alert")).to_contain_text("not answering")
    gateway.start()
    for shift in (0, 0.3, 0):
        gateway.send(60, vibration=shift)
    assert [alert["reason"] for alert in gateway.alerts()] == ["accepted"]
    expect(plot.locator(".reading")).to_be_visible()
    page.get_by_role("link", name="Overview").click()
    expect(page.locator("h1")).to_have_text("No open alerts")
    gateway.send(40, flow=-5)
    expect(page.get_by_role("link", name="flow is")).to_be_visible()
    assert {alert["channels"][0]["name"] for alert in eventually(listener.alerts)} == {"flow"}


def test_the_overview_and_status_say_where_a_model_runs(gateway, listener, page, pump_bundle):
    gateway.start("--model", pump_bundle, "--set", "update=false")
    assert listener.await_status(state="online")["provider"] == "CPUExecutionProvider"
    printed = edgeagent("status", "--state-dir", gateway.folder).stdout
    assert "Models    run on CPUExecutionProvider" in printed
    page.goto(gateway.link)
    expect(page.locator("p.entry", has_text="Models run on")).to_contain_text("CPUExecutionProvider")


def test_names_stay_text_and_a_stream_can_be_found_muted_and_forgotten(gateway, page):
    name, channels = "<script>alert(1)</script>", ("=1+1", "<img src=x onerror=alert(2)>", "a" * 100)
    dialogs = []
    page.on("dialog", lambda dialog: (dialogs.append(dialog.type), dialog.accept()))
    gateway.start()
    gateway.send(20, "hall/50% & more?")
    gateway.send(500, name, channels)
    gateway.send(40, name, channels, flow=5)
    page.goto(gateway.link.partition("#")[0])
    page.get_by_label("Link or token").fill(gateway.link)
    page.get_by_role("button", name="Sign in").click()
    expect(page.locator("a.stream .name")).to_have_text([name, "hall/50% & more?"])

    page.get_by_role("link", name="=1+1 is").click()
    expect(page.locator("h1")).to_contain_text("=1+1 is")
    page.get_by_role("link", name=name).click()
    expect(page.locator("figcaption .name")).to_have_text([*channels, "Score"])
    expect(page.locator("h1")).to_have_text(name)
    assert page.locator("main script, main img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    page.get_by_role("button", name="8 hours").click()
    expect(page.get_by_text("muted until").first).to_be_visible()
    page.get_by_role("button", name="Forget").click()
    expect(page.locator("a.stream .name")).to_have_text(["hall/50% & more?"])
    assert dialogs == ["confirm"]

    page.get_by_label("Search streams").press_sequentially("pump")
    expect(page.locator("h1")).to_have_text("0 streams found")
    expect(page.get_by_label("Search streams")).to_be_focused()
    page.get_by_label("Search streams").fill("HALL more")
    page.locator("a.stream").click()
    expect(page.locator("h1")).to_have_text("hall/50% & more?")
