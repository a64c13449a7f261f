-- Short look-ups by key.
SELECT name FROM customer WHERE id = 1234;

SELECT day, title, units FROM sale
	JOIN product ON product.id = sale.product
	WHERE customer BETWEEN 1200 AND 1299;
