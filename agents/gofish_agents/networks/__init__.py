"""Policy files, and the trained networks that ship with the package."""

from gofish_env.old_paths import keep_old_paths

keep_old_paths(__name__, {"expert": "shipped"})
