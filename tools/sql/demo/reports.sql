-- Long queries over all sales.
SELECT region, sum(units * cents) FROM sale
	JOIN customer ON customer.id = sale.customer
	JOIN product ON product.id = sale.product
	GROUP BY region;

SELECT day, sum(sum(units)) OVER (ORDER BY day) FROM sale GROUP BY day;
