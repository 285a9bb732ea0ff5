float row_loss(Row row, float prediction) { return likeliest_class(row) != (uint)row.label; }
