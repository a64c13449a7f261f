-- A small shop. The data is computed, so it is the same every time.
CREATE TABLE customer (id INTEGER PRIMARY KEY, name TEXT, region INTEGER);
CREATE TABLE product (id INTEGER PRIMARY KEY, title TEXT, cents INTEGER);
CREATE TABLE sale (id INTEGER PRIMARY KEY, customer INTEGER, product INTEGER, day INTEGER, units INTEGER);

CREATE TEMP VIEW number AS
	WITH RECURSIVE counter(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM counter)
	SELECT n FROM counter;

INSERT INTO customer SELECT n, 'customer ' || n, n % 12 FROM number LIMIT 2000;
INSERT INTO product SELECT n, printf('item %x', n * 2654435761), 100 + n * 37 % 9000 FROM number LIMIT 5000;
INSERT INTO sale SELECT n, 1 + n * 7919 % 2000, 1 + n * 104729 % 5000, n % 365, 1 + n % 7 FROM number LIMIT 20000;

CREATE INDEX sale_by_customer ON sale (customer);
