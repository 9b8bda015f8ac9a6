"""A cluster as a control plane's source."""

import os
from collections.abc import Callable
from contextlib import aclosing

from fairkeel.reconcile.cluster import SOURCE, WAITING, Controller
from fairkeel.reconcile.desired import Desired
from fairkeel.runtime.control import Source
from fairkeel.runtime.failure import Failure
from fairkeel.runtime.tasks import Job
from fairkeel.sources.kubernetes.api import Api, ApiError
from fairkeel.sources.kubernetes.options import Options


async def with_cluster(options: Options, command: Callable[[Source], Job]) -> None:
    """It does not wait for the API server, so that the last snapshot is served meanwhile."""
    async with aclosing(Api(os.environ)) as api:
        try:
            await api.open()
        except ApiError as error:
            raise Failure(f"--kubernetes: {error}") from None
        controller = Controller(api, options)
        await command(
            Source(Desired(SOURCE, None, [WAITING]), controller.updates(), controller.run)
        )
