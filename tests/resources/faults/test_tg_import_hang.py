import time


def load_data():
    time.sleep(900)


load_data()
