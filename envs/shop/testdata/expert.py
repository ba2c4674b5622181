"""Solves a shop task in one code step, from the prompt and tool results alone."""

import functools
import re

REQUEST = r'(cancel|return|exchange|address of) my (?:order (O\d+)|(\w+) order)(?: for the (\w+) (\w+)| to "(.+)")?'

prompt = get_task()
account = get_customer(re.search(r"customer (C\d+):", prompt)[1])
order_of = {o["product"]: o["order_id"] for o in account["orders"]}
window = 60 if account["tier"] == "premium" else 30
items = functools.cache(lambda product: get_product(product)["items"])

for verb, order_id, product, new_colour, new_product, address in re.findall(REQUEST, prompt):
    order_id = order_id or order_of[product]
    if order_id not in order_of.values():
        continue
    order = get_order(order_id)
    goods = order["quantity"] * order["unit_paid_cents"]
    if order["status"] == "pending":
        if verb == "cancel":
            cancel_order(order_id)
            refund(order_id, goods + order["shipping_cents"])
        elif verb == "address of":
            change_address(order_id, address)
    elif order["status"] == "delivered" and order["days_since_delivery"] <= window:
        if items(order["product"])[0]["final_sale"]:
            continue
        if verb == "return":
            return_order(order_id)
            refund(order_id, goods)
        elif verb == "exchange" and new_product == order["product"]:
            wanted = next(i for i in items(new_product) if i["colour"] == new_colour)
            if wanted["stock"] >= order["quantity"]:
                exchange_order(order_id, wanted["sku"])

finish("Done.")
