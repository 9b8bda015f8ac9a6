"""What `allow` and `deny` have in common."""

from fairkeel.model.encoding import Object
from fairkeel.model.field import Field
from fairkeel.model.networks import parse_network, render_networks


def read_ranges(field: Field) -> list[Object]:
    if field.choice(False) is True:
        field.error('must be a list of addresses and ranges, like ["10.0.0.0/8"], or false')
        return []
    return render_networks(field.read_set(lambda text: parse_network(text.strip())))
