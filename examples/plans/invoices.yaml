# A table of the made-up invoices. From the repository's root: planloom run --plan examples/plans/invoices.yaml
version: 3
goal: Save a table of the invoices, and give the sum of their totals
steps:
  - id: invoices
    task: Read the invoice.
    for_each: {files: examples/invoices}
    columns:
      supplier: The company that sent it
      date: {type: date}
      total: {type: number, description: The amount to pay}
    save: invoices.xlsx
