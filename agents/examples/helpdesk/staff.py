"""The tools of the staff route."""

from decimal import Decimal
from typing import Annotated, Any

from pydantic import Field

from agents import ToolContext, ToolError, tool
from agents.examples.helpdesk import company


@tool(read_only=True, title="Find an employee")
def find_employee(name: str) -> list[company.Employee]:
    """Find employees by all or part of their name, or by id. If several match, ask which is meant."""
    wanted = name.strip().casefold()
    found = [each for each in company.EMPLOYEES if wanted in f"{each.employee_id} {each.name}".casefold()]
    if not found:
        raise ToolError(f"No employee is called {name}.", suggestion="Ask the person to check the spelling.")
    return found


@tool(read_only=True, title="Look up an employee's orders")
def employee_orders(employee_id: str) -> list[dict[str, str]]:
    """List what an employee has ordered from the staff shop, with totals in USD.

    Args:
        employee_id: As find_employee gave it, such as E-101. A name will not do.
    """
    return company.STAFF_ORDERS.get(_employee(employee_id).employee_id, [])


def preview_transfer(employee_id: str, amount: Decimal, reason: str) -> dict[str, Any]:
    """It leaves out the account's balance: every other transfer would move it, and the card would be asked again."""
    employee = _employee(employee_id)
    return {"employee": employee.name, "department": employee.department}


def find_transfer(ctx: ToolContext, **arguments: Any) -> dict[str, Any]:
    if not (made := company.transfers(ctx.idempotency_key)):
        raise ToolError("The account has no transfer with this call's key.")
    return made[0]


@tool(idempotent=True, subject="employee_id", preview=preview_transfer, reconcile=find_transfer)
def transfer_money(
    ctx: ToolContext,
    employee_id: str,
    amount: Annotated[Decimal, Field(gt=0, le=10_000, decimal_places=2)],
    reason: Annotated[str, Field(min_length=1, max_length=500)],
) -> dict[str, Any]:
    """Pay an employee from the company's expense account. It cannot be undone.

    Args:
        employee_id: As find_employee gave it, such as E-101.
        amount: In USD.
    """
    try:
        company.transfer(_employee(employee_id).employee_id, amount, key=ctx.idempotency_key)
    except company.Overdrawn as error:
        raise ToolError(str(error), suggestion="Tell the person. Do not split the amount.") from error
    return find_transfer(ctx)


def _employee(employee_id: str) -> company.Employee:
    for employee in company.EMPLOYEES:
        if employee.employee_id == employee_id:
            return employee
    raise ToolError(f"No employee has the id {employee_id}.", suggestion="Get the id from find_employee.")
