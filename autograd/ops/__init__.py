"""The operations, one folder for each group. Importing them fills the table `FUNCTIONS`."""

import importlib
import pkgutil

for _module in pkgutil.walk_packages(__path__, f"{__name__}."):
    importlib.import_module(_module.name)
