"""`planloom doctor`: makes the engine that doctor.py examines."""

from planloom.cli.options import DEFAULTS, EngineOptions


async def checkup(*, options: EngineOptions = DEFAULTS) -> int:
    from planloom.cli.doctor import doctor

    async with options.engine() as engine:
        return await doctor(engine)
