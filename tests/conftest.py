import os

from hypothesis import HealthCheck, Phase, settings

_COMMON = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("seeded", derandomize=True, max_examples=60, **_COMMON)
settings.register_profile("explore", max_examples=600, **_COMMON)
settings.register_profile(
    "quick", derandomize=True, max_examples=60, phases=[Phase.generate], **_COMMON
)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "seeded"))
