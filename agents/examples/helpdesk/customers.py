"""The tools of the after-sales and sales routes."""

from decimal import Decimal
from typing import Annotated, Any

from pydantic import Field

from agents import ToolContext, ToolError, tool
from agents.examples.helpdesk import company
from agents.examples.refunds import shop


@tool(read_only=True, title="Look up a customer's orders")
def order_history(email: str) -> list[shop.Order]:
    """List a customer's orders.

    Args:
        email: The customer's whole address, such as bob@example.com.
    """
    if not (orders := shop.orders(email.strip())):
        raise ToolError(f"No customer has the address {email}.", suggestion="Ask the person to check it.")
    return orders


@tool(read_only=True, title="Check stock")
def check_stock(product: str) -> dict[str, Any]:
    """Say how many of a product are in stock, for example before offering a replacement.

    Args:
        product: Its SKU, or its name in English.
    """
    found = _product(product)
    return {"name": found.name, "in_stock": found.in_stock}


@tool(local=True, title="Draft a reply")
def draft_reply(ctx: ToolContext, to: str, text: str) -> dict[str, str]:
    """Keep a reply to a customer on the task, for a person to send. It sends nothing, and replaces the last."""
    ctx.state["draft"] = draft = {"to": to, "text": text}
    return draft


@tool(read_only=True, title="List the products")
def list_products() -> list[dict[str, Any]]:
    """List the SKU, name and price in USD of everything on sale."""
    return [{"sku": each.sku, "name": each.name, "price": each.price} for each in company.PRODUCTS]


@tool(read_only=True, title="Look up a product")
def get_product(product: str) -> company.Product:
    """Give a product's price in USD, stock, warranty and rating. To compare products, call it for each in one turn.

    Args:
        product: Its SKU, or its name in English.
    """
    return _product(product)


@tool(read_only=True, title="Show the cart")
def view_cart(ctx: ToolContext) -> dict[str, Any]:
    """Show this task's cart and its total in USD."""
    lines = [(_product(sku), quantity) for sku, quantity in ctx.state.get("cart", {}).items()]
    items = [{"name": each.name, "quantity": quantity, "total": each.price * quantity} for each, quantity in lines]
    return {"items": items, "total": sum((each.price * quantity for each, quantity in lines), Decimal("0.00"))}


@tool(local=True, title="Add to the cart")
def add_to_cart(ctx: ToolContext, product: str, quantity: Annotated[int, Field(ge=1)] = 1) -> dict[str, Any]:
    """Add a product, by SKU or English name, to this task's cart, and return the cart. It orders nothing."""
    found, cart = _product(product), ctx.state.setdefault("cart", {})
    if (wanted := cart.get(found.sku, 0) + quantity) > found.in_stock:
        raise ToolError(f"{found.name}: {found.in_stock} in stock, {wanted} wanted.", suggestion="Tell the person.")
    cart[found.sku] = wanted
    return view_cart(ctx)


@tool(local=True, title="Remove from the cart")
def remove_from_cart(ctx: ToolContext, product: str) -> dict[str, Any]:
    """Take all of one product, by SKU or English name, out of this task's cart, and return the cart."""
    if not ctx.state.get("cart", {}).pop(_product(product).sku, None):
        raise ToolError(f"The cart has no {product}.", suggestion="Use view_cart to see what it has.")
    return view_cart(ctx)


def _product(wanted: str) -> company.Product:
    words = wanted.strip().casefold()
    found = [each for each in company.PRODUCTS if words == each.sku.casefold() or words in each.name.casefold()]
    if len(found) != 1:
        names = ", ".join(each.name for each in company.PRODUCTS)
        raise ToolError(f"{wanted} is not one product in the catalogue.", suggestion=f"The products are: {names}.")
    return found[0]
