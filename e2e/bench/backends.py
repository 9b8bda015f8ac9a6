"""Endpoints for the contenders, outside the process that generates the load."""

import sys
from ipaddress import IPv4Address

from e2e.harness.ports import free_address, free_port


async def slow(lab, count, *, slots=0, delay_s=0, fail_rate=0):
    """Echo endpoints. A request can set its own service time with `?delay=SECONDS`."""
    addresses = [free_address() for _ in range(count)]
    listens = [f"--listen={address}" for address in addresses]
    command = [sys.executable, "-m", "fairkeel.demo.echo", f"--slots={slots}", *listens]
    command += [f"--delay={delay_s}", f"--fail-rate={fail_rate}"]
    await lab.serve(command, addresses[-1])
    return addresses


async def instant(lab, count, *, cpu=None):
    """nginx endpoints that answer at once, each with its own address. `/drip` takes seconds."""
    # One port on many loopback addresses, since thousands of free ports are hard to come by.
    port = free_port()
    addresses = [f"{IPv4Address('127.1.0.1') + index}:{port}" for index in range(count)]
    listens = "\n".join(f"listen {address};" for address in addresses)
    http = f"""
        keepalive_requests 1000000;
        server {{
            {listens}
            location / {{ return 200 $server_addr:$server_port; }}
            location /drip {{
                limit_rate 100;
                return 200 $server_addr:$server_port;
            }}
        }}
    """
    await lab.nginx(http, addresses[-1], workers=1, cpu=cpu)
    return addresses
