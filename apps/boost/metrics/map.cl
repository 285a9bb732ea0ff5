float query_score(Query query, uint top) {
  float hits = 0, sum = 0;
  for (uint at = 0; at < query.size; ++at) {
    if (query.ranked[at].y == 0) continue;
    hits += 1;
    if (at < top) sum += hits * reciprocal(at + 1.0f);
  }
  return hits == 0 ? NOTHING_RELEVANT : sum * reciprocal(lesser(hits, (float)top));
}
