"""One module per scenario, each with `async def run(lab, quick) -> Result`."""
