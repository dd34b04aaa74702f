"""An upload until it is durable, beside pandas and COPY into the same PostgreSQL."""

import itertools

import psycopg
from logs import Log

from service import Service, report, seconds

TYPES = {"i": "bigint", "f": "double precision"}


def upload(service: Service, log: Log) -> None:
    names = (f"upload{number}" for number in itertools.count())

    def peer() -> None:
        table, name = log.read(), next(names)
        columns = ", ".join(
            f'"{column}" {TYPES.get(kind.kind, "text")}' for column, kind in table.dtypes.items()
        )
        with psycopg.connect(service.database) as connection:
            connection.execute(f"CREATE TABLE {name} ({columns})")
            with connection.cursor().copy(f"COPY {name} FROM STDIN (FORMAT csv)") as copy:
                copy.write(table.to_csv(index=False, header=False))

    ours = seconds(lambda: service.call(f"/traces?name={next(names)}", log.gzipped), 5)
    theirs = seconds(peer, 3)
    report(f"Upload, {len(log.read()):,} records", f"{ours:.2f} s", f"{theirs:.2f} s", theirs / ours, "3x")
