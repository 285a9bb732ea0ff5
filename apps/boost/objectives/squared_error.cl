float2 gradient(Row row) { return (float2)(row.margin - row.label, 1); }
