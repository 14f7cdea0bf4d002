"""What an open page adds to the CPU per message, in Chromium. Open and closed take turns in one process."""

import shutil
from statistics import median

from playwright.sync_api import sync_playwright

from benchmarks.common import markdown
from benchmarks.load import Load
from benchmarks.subscriber import WARM_ROWS, agent, rig
from edgeagent.daemon.control import ask

PAGES = {"closed": None, "overview": "", "stream": "stream=plant/machine-0"}
TURNS, TURN_ROWS = 3, 200
CROWD = 2000  # streams


def main(turns: int = TURNS) -> None:
    load, costs = Load(), {name: [] for name in PAGES}
    with rig(agent("--web", "127.0.0.1:0")) as own, sync_playwright() as playwright:
        own.send(load.messages(0, WARM_ROWS), load)
        link, unvisited = ask(own.folder / "state", "web")["links"][0], own.megabytes()
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(link)
        page.wait_for_selector("a.stream")
        for turn, (name, place) in enumerate([*PAGES.items()] * turns):
            messages = load.messages(WARM_ROWS + turn * TURN_ROWS, TURN_ROWS)
            page.goto("about:blank" if place is None else f"{link.partition('#')[0]}#/{place}")
            page.wait_for_selector("h1" if place is not None else "body", state="attached")
            cpu = own.cpu_seconds()
            lost = own.send(messages, load)
            costs[name].append(1e6 * (own.cpu_seconds() - cpu) / (len(messages) - lost))
        with page.expect_response(lambda response: "seconds=86400" in response.url):
            page.get_by_role("button", name="Day", exact=True).click()
        closed = median(costs["closed"])
        lines = [
            [
                name,
                f"{median(all_):.1f}",
                f"{min(all_):.1f} to {max(all_):.1f}",
                f"{median(all_) / closed - 1:+.1%}",
            ]
            for name, all_ in costs.items()
        ]
        print(markdown(["Page", "µs per message, median", "Range", "Rise"], lines))
        print(
            f"\nRSS: {unvisited:.0f} MB before the first visit, {own.megabytes():.0f} MB with history shown."
        )
    _crowd()


def _crowd(asks: int = 20) -> None:
    load = Load(streams=CROWD)
    with rig(agent("--web", "off")) as own:
        own.send(load.messages(0, 110), load)

        def cost(command: str, **arguments: object) -> float:
            cpu = own.cpu_seconds()
            for _ in range(asks):
                ask(own.folder / "state", command, **arguments)
            return (own.cpu_seconds() - cpu) / asks

        view = cost("view overview", search="", streams=50, alerts=8)
        print(f"One overview of {own.statuses[-1]['streams']} streams: {1000 * view:.0f} ms of CPU.")


if __name__ == "__main__":
    main()
