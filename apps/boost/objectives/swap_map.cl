// The relevant one of the two gets the other's precision, and those between gain or lose a hit.
float swap_worth(Query query, uint earlier, uint later) {
  const float2 first = query.hits[earlier], second = query.hits[later];
  const float hits_if_earlier = first.x + 1 - query.ranked[earlier].y;
  const float between = query.hits[later - 1].y - first.y;
  const float change =
      hits_if_earlier * reciprocal(earlier + 1.0f) - second.x * reciprocal(later + 1.0f) + between;
  return magnitude(change) * reciprocal(query.hits[query.size - 1].x);
}
