"""Writes the listings of the API and the commands. Run it with the release, as README.md shows."""

from release import api_listing, command_listing
from release.reading import STORED

if __name__ == "__main__":
    for name, module in api_listing.MODULES.items():
        (STORED / name).write_text(api_listing.listing(module))
    (STORED / "commands.txt").write_text(command_listing.listing())
