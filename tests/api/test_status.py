from e2e.harness.waiting import until

A, B, NAME = "127.0.0.1:9001", "[::1]:9002", "db.internal:9003"


async def test_joins_the_reports_to_the_endpoints(redis, admin, call):
    weights = [{"backend": "api", "endpoint": B, "weight": 4}]
    await call(admin, "/v1/weights", {"weights": weights})
    first, second = "127.0.0.2:9003", "127.0.0.3:9003"
    redis.report(
        one={"version": 2, "active": {A: 2}, "out": {"api": {A: "ejected"}, "web": {B: "ejected"}}},
        two={
            "version": 1,
            "problems": {"dns": "none"},
            "active": {A: 1, first: 3, second: 4},
            "out": {"api": {second: "unhealthy"}},
            "resolved": {"api": {first: NAME, second: NAME}},
        },
    )

    _, status = await call(admin, "/v1/status")

    assert status["fleet"]["proxies"] == [
        {"id": "one", "name": "one", "version": 2, "active": 2, "problems": {}},
        {"id": "two", "name": "two", "version": 1, "active": 8, "problems": {"dns": "none"}},
    ]
    idle = {"weight": 1, "tracked": None, "active": 0, "proxies": {}, "out": []}
    ejected = {"proxy": "one", "address": A, "reason": "ejected"}
    unhealthy = {"proxy": "two", "address": second, "reason": "unhealthy"}
    assert status["backends"]["api"]["endpoints"] == {
        A: idle | {"active": 3, "proxies": {"one": 2, "two": 1}, "out": [ejected]},
        B: idle | {"weight": 4, "tracked": {"configured": 1, "expires": None, "expiresIn": None}},
        NAME: idle | {"active": 7, "proxies": {"two": 7}, "out": [unhealthy]},
    }


async def test_a_standby_counts_the_overrides_as_part_of_its_configuration(new_admin, call):
    admins = [await new_admin(), await new_admin()]
    weights = [{"backend": "api", "endpoint": A, "weight": 4}]
    await call(admins[0], "/v1/weights", {"weights": weights})

    async def in_step():
        _, status = await call(admins[1], "/v1/status")
        return status["snapshot"]["version"] == 2 and status["config"]["published"]

    await until(in_step)


async def test_answers_without_redis(redis, admin, call):
    redis.kill()
    await until(lambda: admin.plane.publisher.error)

    _, status = await call(admin, "/v1/status")

    assert (status["redis"]["connected"], status["fleet"]) == (False, None)
    assert status["backends"]["api"]["endpoints"][A]["active"] is None
