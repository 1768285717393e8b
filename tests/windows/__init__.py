"""torchgate on Windows: `nox -s windows`.

`__main__` chooses the tests and starts pytest, natively or under Wine. `wine` and `environments`
install what that needs. The tests here need Windows itself, or its build of torch.
"""
