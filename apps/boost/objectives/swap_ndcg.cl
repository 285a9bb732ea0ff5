float swap_worth(Query query, uint earlier, uint later) {
  const float gains = gain_at(query, earlier) - gain_at(query, later);
  return magnitude(gains) * (query.discounts[earlier] - query.discounts[later]) *
         query.inverse_ideal;
}
