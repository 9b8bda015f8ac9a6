import random
import socket

# Below the range from which the kernel numbers outgoing connections.
_CANDIDATES = iter(random.sample(range(12000, 32000), 20000))
_reservations = []


def free_port():
    """A port that nothing listens on, and that no parallel test run will be given."""
    for port in _CANDIDATES:
        reservation = socket.socket(socket.AF_UNIX)
        try:
            reservation.bind(f"\0fairkeel-test-port-{port}")
            with socket.socket() as probe:
                probe.bind(("127.0.0.1", port))
        except OSError:
            reservation.close()
            continue
        _reservations.append(reservation)
        return port
    raise RuntimeError("no free port")


def free_address():
    return f"127.0.0.1:{free_port()}"


def release_ports():
    while _reservations:
        _reservations.pop().close()
