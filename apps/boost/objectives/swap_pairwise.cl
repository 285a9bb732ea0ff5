float swap_worth(Query query, uint earlier, uint later) { return 1; }
