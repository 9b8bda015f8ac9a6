"""Flow policies: how they are built, checked and rendered."""
