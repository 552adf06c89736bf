"""The helpdesk agent: three routes, a cart in `ctx.state`, and a transfer behind an approval."""

from agents import Agent, Route
from agents.examples.helpdesk import customers, staff
from agents.examples.helpdesk.rules import stand_in

agent = Agent(
    name="helpdesk",
    description="Routes a request to after-sales, sales or staff tools, over a sample company's data.",
    instructions="""
        You are the helpdesk of a sample company that sells home and office goods.

        After-sales: look up the customer's orders, and check stock before you offer a replacement. Keep a reply with
        draft_reply, show it in your answer, and say that it has not been sent.
        Sales: look products up in one turn to compare them, and answer with a table. Take totals from the cart.
        Staff: find the employee's id first, and never guess one. If two people match a name, ask which.

        If a tool refuses or a transfer is rejected, say what did not happen and why, and stop.

        For example, for "What has Maria ordered?": find_employee(name="Maria"), then
        employee_orders(employee_id="E-101"), then list the orders.
    """,
    routes=[
        Route(
            "after_sales",
            "A customer's past orders, faults, replacements, stock, and replies to customers.",
            [customers.order_history, customers.check_stock, customers.draft_reply],
        ),
        Route(
            "sales",
            "Products on sale, prices, comparisons and the shopping cart.",
            [
                customers.list_products,
                customers.get_product,
                customers.view_cart,
                customers.add_to_cart,
                customers.remove_from_cart,
            ],
        ),
        Route(
            "staff",
            "Employees: their ids, their own orders, and money transfers to them.",
            [staff.find_employee, staff.employee_orders, staff.transfer_money],
        ),
    ],
    examples=[
        "alice@example.com says that her headphones are faulty. Check her orders and our stock, and draft a reply.",
        "Compare the headphones and the earbuds.",
        "Add 2 desk lamps and a keyboard to the cart.",
        "What has the employee Maria Garcia ordered?",
        "Transfer $120 to Maria Garcia for travel expenses.",
        "查询员工张伟的订单。",
    ],
    stand_in=stand_in,
)
