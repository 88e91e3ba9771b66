"""`direct`: one model call, with no plan and no tools."""

from planloom import Engine

result = Engine().run_sync("Explain in two sentences what a critical path is.", mode="direct")
print(result.answer)
