"""The dashboard in Chromium, on a real Fairkeel with traffic."""

import signal

from playwright.async_api import expect

from e2e.harness.admission import finish, one_level
from e2e.harness.browser import dashboard
from e2e.harness.control import backend, one_backend
from e2e.harness.waiting import settles, until

MARKUP = "<img/src=x/onerror=alert(1)>"
REFUSED = "Failed to load resource"
AN_HOUR_OF_HISTORY = """async () => {
    const history = new (await import("/assets/history.js")).History();
    for (let second = 0; second < 3600; second++) {
        history.add(second * 1000, new Map([["busy", 1], ["once", Number(second === 0)]]));
    }
    const size = (key) => history.of(key).length;
    return { busy: size("busy"), once: size("once"), times: history.times.length };
}"""

# Each reading is how many of the two proxies reported the policy, and the sum of their counters.
RATES = """async (readings) => {
    const recorder = new (await import("/assets/model.js")).Recorder();
    const fleet = { proxies: [{ id: "a" }, { id: "b" }] };
    return readings.map(([proxies, total], second) => {
        const all = { waiting: 0, admitted: total, refused: { "time-out": total }, flows: [] };
        const status = { fleet, policies: { shop: { proxies, levels: { all } } } };
        return recorder.read({ status }, second * 1000).history.of("refused").at(-1) ?? 0;
    });
}"""


def config_of(backends, **more):
    routes = [{"path": f"/{name}", "backend": name} for name in backends]
    return {"version": 1, "routes": routes, "backends": backends, **more}


async def test_it_shows_who_overloads_what_and_names_stay_text(lab):
    model, video, well = await lab.echoes("MVW")
    sick = await lab.echo("S", fail_rate=1)
    policy = {"seats": 3, "fairBy": "header:X-Org", "showFlowKeys": True}
    config = config_of(
        {
            "models": backend([model], flowPolicy="tenants"),
            "video": backend([video], uses={"wan": 10}, flowPolicy="patient"),
            "constructor": backend([well, sick], outlierEjection={"baseTime": "1m"}),
        },
        flowPolicies={
            "tenants": policy | one_level(queueLengthLimit=4),
            "patient": {"seats": 9} | one_level(),
        },
        budgets={"wan": {"limit": 25}},
    )
    proxy = await lab.run(config, workers=2)
    async with dashboard(proxy.control.address) as board:
        await board.says("trouble", "Nothing needs attention")
        noisy = {"headers": {"X-Org": MARKUP}}
        requests = await proxy.hold(1, [model], path="/models", headers={"X-Org": "quiet"})
        requests += await proxy.hold(2, [model], path="/models", **noisy)
        requests += [proxy.begin("/models?hold=held", **noisy) for _ in range(4)]
        requests += [proxy.begin("/video?hold=held") for _ in range(5)]
        await proxy.tally(40, "/constructor")
        await settles(video.held, 2)

        await board.shows("backends", model.address, model.held())
        await board.shows("backends", f"{sick.address} ejected", 0)
        await board.shows("admission", "tenants for models", "3/3")
        await board.shows("admission", MARKUP, 2, 4)
        await board.shows("admission", "quiet", 1, 0)
        await board.shows("budgets", "video", 10 * video.held(), 50, 20)
        await board.says("trouble", f"models, level catch-all: 4 waiting. Heaviest flow: {MARKUP}")
        await board.says("trouble", f"constructor: 1 of 2 endpoints ejected: {sick.address}")
        await board.says("trouble", "wan: a demand of 50 against a limit of 25")
        [name] = await board.names("proxies")
        await board.shows("proxies", name, model.held() + video.held(), await proxy.version())
        assert (await board.names("backends", ".group"))[0] == "constructor"

        # The line of a busy endpoint rises to its backend's peak; that of an idle one stays flat.
        for echo, highest in ((model, 0), (sick, 100)):
            line = board.page.locator("#backends tr", has_text=echo.address).locator(".line")
            assert (await line.get_attribute("d")).endswith(f"100.0,{highest}")

        async with proxy.load(1, "/models", **noisy) as replies:
            await board.says("trouble", "/s refused")
        assert {reply.status for reply in replies} == {429}

        proxy.control.write(config | {MARKUP: 1})

        async def is_consumer_shown():
            consumer = {"name": MARKUP, "uses": {"wan": 1}}
            if not (await proxy.control.request("/v1/budgets")).echo["consumers"]:
                await proxy.control.request("/v1/consumers", method="POST", json=consumer)
            return MARKUP in await board.names("budgets")

        await until(is_consumer_shown)
        await board.says("trouble", "the last good configuration is kept")
        await expect(board.page.locator("#trouble li", has_text="Config").last).to_contain_text(
            MARKUP
        )
        # Lines that wrap do not hide the way to the rest, and the rest get room.
        await board.fits(1200)
        await expect(board.button("Show more findings")).to_be_in_viewport(ratio=1)
        await board.button("Show more findings").click()
        await expect(board.page.locator("#trouble li").last).to_be_in_viewport(ratio=1)
        assert await board.page.locator("main img").count() == 0
        assert await board.fits(360)
        assert await finish(requests, model, video) == {"M": 7, "V": 5}


async def test_it_drains_reweights_and_clears_from_the_keyboard(lab):
    a, b = echoes = await lab.echoes("AB")
    config, dns = one_backend(echoes, algorithm="round_robin"), await lab.dns()
    config["backends"]["lost"] = backend(["nowhere.test:80"])
    proxy = await lab.run(config, "--resolver", dns.address, workers=1)
    async with dashboard(proxy.control.address, [f"{REFUSED}: the server responded"]) as board:
        page, keyboard = board.page, board.page.keyboard
        await board.says("trouble", await until(lambda: proxy.problem("dns")))
        requests = await proxy.hold(4, echoes)
        await board.button(f"Drain {a.address} of api").press("Enter")
        await keyboard.type("soon\n")
        await board.says("change-error", "ttl")
        await page.get_by_label("Expires after").fill(" 10 M ")
        await keyboard.press("Enter")
        await board.says("outcome", f"{a.address} of api has weight 0 on every proxy")
        assert await proxy.tally(10) == {"B": 10}
        await board.shows("backends", f"{a.address} draining", a.held(), 0)
        await board.says("weights", "10 min")
        await expect(board.button(f"Clear {a.address} of api")).to_be_focused()

        await board.button(f"Weight {b.address} of api").press("Enter")
        await keyboard.type("0")
        await board.says("change-warning", "No other endpoint of api is in service")
        await keyboard.type(".5\n")
        await board.says("change-error", "a whole number")
        await page.get_by_label("Weight", exact=True).fill(" ")

        # The figures change while the operator is typing.
        assert await finish(requests, *echoes) == {"A": 2, "B": 2}
        await board.shows("backends", f"{a.address} drained", 0, 0)
        await keyboard.type("3\n")
        await board.says("outcome", f"{b.address} of api has weight 3")

        await board.button(f"Clear api/{a.address}").click()
        await board.button("Clear").click()
        await board.says("outcome", f"{a.address} of api has weight 1")
        assert await proxy.tally(40) == {"A": 10, "B": 30}


async def test_it_asks_for_the_token_and_says_when_it_is_blind(lab, tmp_path):
    (token := tmp_path / "token").write_text("s3cret-0123456789\n")
    echo, redis = await lab.echo("A"), await lab.redis()
    control = lab.control(one_backend([echo]), redis.url, "--admin-token-file", token)
    await until(lambda: "ready:" in control.process.output())
    async with dashboard(control.address, [REFUSED]) as board:
        field = board.page.get_by_label("Admin token")
        await field.fill("wröng ✓")
        await field.press("Enter")
        await board.says("login-error", "refused")
        assert await board.rows("backends") == []
        await field.fill(" Bearer s3cret-0123456789 ")
        await field.press("Enter")
        await board.says("trouble", "No proxy reports")
        await board.shows("backends", echo.address, "?")

        await board.page.reload()
        redis.kill()
        await board.says("trouble", "Redis is down")
        await board.button(f"Drain {echo.address} of api").click()
        await board.button("Drain").click()
        await board.says("change-error", "cannot use Redis")
        await board.button("Cancel").click()

        control.process.send(signal.SIGKILL)
        await board.says("stale", "the control plane does not answer")
        await board.says("pulse", "Stale")


async def test_it_stays_short_with_1000_backends_and_1000_endpoints_in_one(lab):
    busy, needle = await lab.echoes("BN")
    # Nothing is sent to these.
    idle = [f"127.1.{index // 250}.{index % 250 + 1}:9" for index in range(999)]
    backends = {f"b{index}": backend(idle[index : index + 1] * (index % 2)) for index in range(997)}
    spare = [{"address": address, "weight": 0} for address in idle]
    backends |= {
        "wide": backend([*spare, needle]),
        "yours": backend([busy]),
        "zero": backend(spare[:1]),
    }
    proxy = await lab.run(config_of(backends), workers=1)
    async with dashboard(proxy.control.address) as board:
        page = board.page
        requests = await proxy.hold(3, [busy], path="/yours")
        requests += await proxy.hold(1, [needle], path="/wide")

        async def first():
            return (await board.names("backends", ".group"))[:4]

        await settles(first, ["zero", "yours", "wide", "b0"])
        await board.shows("backends", needle.address, 1)
        await board.says("trouble", "No endpoints: b0, b10 and 497 more")
        await board.says("backends", "10 of 1,000 backends")
        await board.says("backends", "5 of 1,000 endpoints")
        assert await page.locator("*").count() < 1000

        await page.keyboard.type("/WIDE  127.1.3.")
        await finish(requests, busy, needle)
        await expect(page.locator("#totals strong").first).to_have_text("0", timeout=20_000)
        await page.keyboard.type("24")
        await board.says("backends", "5 of 11 endpoints")
        await board.button("Show more endpoints").click()
        assert await board.names("backends", ".member") == [it for it in idle if "1.3.24" in it]

        await page.get_by_role("searchbox").fill("")
        await page.get_by_label("Sort by").select_option("name")
        assert await first() == ["b0", "b1", "b2", "b3"]

        assert await page.evaluate(AN_HOUR_OF_HISTORY) == {"busy": 121, "once": 0, "times": 121}
        reloading = [[2, 900], [1, 400], [2, 900], [2, 903]]
        assert await page.evaluate(RATES, reloading) == [0, 0, 0, 3]
