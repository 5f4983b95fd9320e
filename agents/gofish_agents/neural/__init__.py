"""Policy files, and the trained networks that ship with the package."""
