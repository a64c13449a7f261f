-- Scans that no index helps.
SELECT title FROM product WHERE title LIKE '%abc%' ORDER BY cents;

SELECT DISTINCT customer FROM sale
	JOIN product ON product.id = sale.product
	WHERE title LIKE '%ff%';
