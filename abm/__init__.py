"""DualDrift: recommender platforms whose users and creators both drift."""

import pkgutil

# Lets an installed wheel supply abm.scenarios and its siblings when Python starts in a checkout.
__path__ = pkgutil.extend_path(__path__, __name__)
