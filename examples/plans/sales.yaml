# A saved plan with a parameter and a fan-out. Every step is a direct call, so only the verdict and the
# answer need a model:
#
#   planloom run --plan examples/plans/sales.yaml --workspace examples/plans --param product=helmets
version: 1
goal: How many ${product} were sold in all shops together?
parameters:
  product: bicycles
steps:
  - id: files
    task: List the shops' files.
    tool_hint: list_files
    tool_arguments: {path: sales}

  - id: shop
    task: Find how many ${product} were sold according to ${item}.
    for_each: files
    tool_hint: python
    tool_arguments:
      code: |
        import csv
        rows = csv.DictReader(open(inputs["item"]).read().splitlines())
        sum(int(row["sold"]) for row in rows if row["item"] == inputs["product"])

  - id: total
    task: Add up the ${product} of all shops.
    dependencies: [shop]
    tool_hint: python
    tool_arguments:
      code: |
        import json
        sum(int(shop["result"]) for shop in json.loads(inputs["shop"]) if "result" in shop)
