from pathlib import Path

tests = Path(__file__).parents[2] / "test"
print([path.relative_to(tests).as_posix()[:-3] for path in tests.rglob("test_*.py")])
