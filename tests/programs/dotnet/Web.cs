// An ASP.NET Core application on a free loopback port, which it prints.
using System;
using System.Linq;
using System.Runtime.CompilerServices;
using System.Threading;
using System.Threading.Tasks;
using Microsoft.AspNetCore.Builder;
using Microsoft.AspNetCore.Mvc;
using Microsoft.Extensions.DependencyInjection;
using Microsoft.Extensions.Hosting;
using Microsoft.Extensions.Logging;

namespace Shop;

public class StockController : ControllerBase
{
    [HttpGet("/stock"), MethodImpl(MethodImplOptions.NoInlining)]
    public string Count() => Web.Slowly("stock") + "\n";
}

class Janitor : BackgroundService
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Sweep() => Web.Slowly("swept").Trim();

    protected override async Task ExecuteAsync(CancellationToken stop)
    {
        for (;;)
        {
            await Task.Delay(1, stop);
            Sweep();
        }
    }
}

static class Web
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static string Slowly(string answer)
    {
        Thread.Sleep(10);
        return answer;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static string Checkout() => Slowly("paid") + "\n";

    [MethodImpl(MethodImplOptions.NoInlining)]
    static async Task<string> Ship()
    {
        await Task.Delay(1);
        return Slowly("shipped");
    }

    static void Main()
    {
        ThreadPool.SetMinThreads(8, 8);
        var builder = WebApplication.CreateBuilder();
        builder.Logging.ClearProviders();
        builder.Services.AddHostedService<Janitor>().AddControllers();
        var app = builder.Build();
        app.Urls.Add("http://127.0.0.1:0");
        app.MapGet("/checkout", Checkout);
        app.MapGet("/ship", Ship);
        app.MapControllers();
        app.Start();
        Console.WriteLine(app.Urls.First());
        Console.ReadLine();
    }
}
