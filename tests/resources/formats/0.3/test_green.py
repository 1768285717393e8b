def test_0():
    pass


def test_1():
    pass


def test_2():
    pass


def test_3():
    pass


def test_4():
    pass


def test_5():
    pass


def test_6():
    pass


def test_7():
    pass


def test_8():
    pass


if __name__ == "__main__":
    from light import run_tests

    run_tests()
