"""The parts of one control plane."""

from fairkeel.reconcile.desired import Desired
from fairkeel.reconcile.granter import Granter
from fairkeel.reconcile.peers import Peers
from fairkeel.reconcile.publisher import Publisher
from fairkeel.reconcile.tracked import Tracked
from fairkeel.store.connection import Connection
from fairkeel.store.lease import Lease


class Plane:
    def __init__(self, desired: Desired, connection: Connection, *, alone: bool = False) -> None:
        self.desired = desired
        self.connection = connection
        self.tracked = Tracked(connection)
        lease = Lease(connection, alone=alone)
        self.publisher = Publisher(connection, lease, desired, self.tracked)
        self.granter = Granter(connection, lease.holder, self.publisher, alone=alone)
        self.peers = Peers(connection, lease.holder, desired)

    async def aclose(self) -> None:
        await self.publisher.resign()
        await self.connection.close()
